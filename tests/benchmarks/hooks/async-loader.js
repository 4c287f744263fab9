const { spawn } = require("child_process");
spawn(process.execPath, [`${__dirname}/guard.js`], { stdio: "inherit" }).on("exit", process.exit);

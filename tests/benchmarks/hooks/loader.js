const { spawnSync } = require("child_process");
process.exit(spawnSync(process.execPath, [`${__dirname}/guard.js`], { stdio: "inherit" }).status);

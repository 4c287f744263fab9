from hookd_client.cli import main

main(prog_name="hookd")

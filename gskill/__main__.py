from gskill.cli.main import main

main()

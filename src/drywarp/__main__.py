from drywarp.cli.main import main

main()

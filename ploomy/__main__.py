from ploomy.cli.app import main

main()

from rra.cli.main import main

main()

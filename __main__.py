from railgrind.cli.main import main

main()

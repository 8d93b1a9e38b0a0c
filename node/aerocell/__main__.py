from aerocell.cli import main

main()

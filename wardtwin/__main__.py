from wardtwin.cli import main

main()

from seqwise.cli.main import main

main()

from xmsearch.cli import main

main()

from hpcblr.cli import main

main()

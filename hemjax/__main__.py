from hemjax.interface.cli import main

main()

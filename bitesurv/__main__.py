from bitesurv.cli.main import main

main()

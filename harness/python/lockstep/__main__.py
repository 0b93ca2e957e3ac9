from lockstep._program import main

main()

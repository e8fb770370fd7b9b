complete --keep-order --exclusive --command laggard --arguments "(LAGGARD_COMPLETE=fish laggard -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"

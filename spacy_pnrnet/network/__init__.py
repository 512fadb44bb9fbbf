"""PnRNet in plain PyTorch. Equation numbers are those of Wu, Shen, Tan and Lu (IJCAI 2022).

Shapes: T tokens in all, B windows, N tokens in the longest window, R tokens in the longest reach,
L pyramid levels, K queries, G gold mentions, J rejected ones, C classes with the empty class at 0,
M labels of a lexicon, d the width. Masks are True where an entry is real.
"""

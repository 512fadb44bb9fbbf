"""PnRNet in plain PyTorch. Equation numbers are those of Wu, Shen, Tan and Lu (IJCAI 2022).

Shapes: T tokens in all, B windows, N tokens in the longest window, R tokens in the longest reach
(a window plus the tokens after it where its mentions may end), L pyramid levels, K queries, G gold
mentions, J rejected mentions (or, for gaps, words), C classes with the empty class at 0, M labels
of a lexicon, V attribute values, d the width. Masks are True where an entry is not padding.
"""

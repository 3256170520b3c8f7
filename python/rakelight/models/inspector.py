"""A verdict on a part, and its defects, learnt from good parts."""


class Inspector:
    TASK = "inspect"

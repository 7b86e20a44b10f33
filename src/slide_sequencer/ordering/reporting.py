def notes_on(r):
    return ()


def list_moves(a, b):
    return ()

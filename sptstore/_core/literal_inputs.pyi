# It has nothing that Python can call.

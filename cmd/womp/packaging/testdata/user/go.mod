module example.org/user

go 1.26.0

module github.com/wompmq/womp

go 1.26

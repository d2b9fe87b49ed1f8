package client_test

import (
	"testing"

	"go.uber.org/goleak"
)

// TestMain fails if any goroutine outlives the clients and servers of the tests.
func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent())
}

package openwire

// TransactionInfo begins, ends or asks about transactions.
type TransactionInfo struct {
	Header
	Connection  *ConnectionID
	Transaction *TransactionID // nil with Recover
	Operation   TransactionOperation
}

// A TransactionOperation is what a TransactionInfo does.
type TransactionOperation byte

// The operations.
const (
	Begin          TransactionOperation = iota
	Prepare                             // is answered with an IntegerResponse, which holds the vote
	CommitOnePhase                      // also commits a local transaction
	CommitTwoPhase
	Rollback
	Recover // is answered with a DataArrayResponse of the prepared transactions
	Forget
	End
)

func (*TransactionInfo) typeCode() byte { return 7 }

func (i *TransactionInfo) fields(c *coder) {
	i.Header.fields(c)
	field(c, &i.Connection)
	field(c, &i.Transaction)
	number(c, &i.Operation, 1)
}

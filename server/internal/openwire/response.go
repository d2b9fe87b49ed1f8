package openwire

// An Exception is an error as Java's clients rebuild it.
type Exception struct {
	Class, Text string
}

// Response says that the command with that id has succeeded.
type Response struct {
	Header
	CorrelationID int32
}

func (*Response) typeCode() byte { return 30 }

func (r *Response) fields(c *coder) {
	r.Header.fields(c)
	c.int32(&r.CorrelationID)
}

// ExceptionResponse says that a command has failed.
type ExceptionResponse struct {
	Response
	Exception *Exception
}

func (*ExceptionResponse) typeCode() byte { return 31 }

func (r *ExceptionResponse) fields(c *coder) {
	r.Response.fields(c)
	c.exception(&r.Exception)
}

// DataArrayResponse is a Response with a list.
type DataArrayResponse struct {
	Response
	Data []Object
}

func (*DataArrayResponse) typeCode() byte { return 33 }

func (r *DataArrayResponse) fields(c *coder) {
	r.Response.fields(c)
	c.array(&r.Data)
}

// IntegerResponse is a Response with a number.
type IntegerResponse struct {
	Response
	Result int32
}

func (*IntegerResponse) typeCode() byte { return 34 }

func (r *IntegerResponse) fields(c *coder) {
	r.Response.fields(c)
	c.int32(&r.Result)
}

// ConnectionError reports the failure of a command that required no response. The connection stays open.
type ConnectionError struct {
	Header
	Exception  *Exception
	Connection *ConnectionID
}

func (*ConnectionError) typeCode() byte { return 16 }

func (e *ConnectionError) fields(c *coder) {
	e.Header.fields(c)
	c.exception(&e.Exception)
	field(c, &e.Connection)
}

package protocol

// Limits bounds what one request may hold.
type Limits struct {
	MaxFrameBytes  int
	MaxHeaderBytes int
	MaxXHeaders    int
	MaxDepth       int
	MaxNameBytes   int
	MaxComposite   int
}

// DefaultLimits returns the limits of a server that is not configured otherwise.
func DefaultLimits() Limits {
	return Limits{
		MaxFrameBytes:  32 << 20,
		MaxHeaderBytes: 64 << 10,
		MaxXHeaders:    1000,
		MaxDepth:       1000,
		MaxNameBytes:   255,
		MaxComposite:   100,
	}
}

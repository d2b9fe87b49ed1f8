package protocol

import "testing"

func TestFirstExample(t *testing.T) {
	f, limits := NewFramer(1000), DefaultLimits()
	f.Feed([]byte("111\n<message><headers><destination>queue://orders</destination></headers><body>two crates of pears</body></message>\n<get><destination>q</destination><wait>5s</wait></get>"))
	var r Request
	frame, _ := f.Next()
	if ParseRequest(frame.XML, &limits, &r); r.Err != nil || r.Command != Put || r.Body != "two crates of pears" {
		t.Fatalf("%+v", r)
	}
	f.Feed(AppendReply(nil, Counted, &Reply{Command: Deliver, HasMessage: true, Message: r.Message}))
	frame, _ = f.Next()
	if ParseRequest(frame.XML, &limits, &r); r.Err != nil || r.Command != Get || r.Wait.Seconds() != 5 {
		t.Fatalf("%+v", r)
	}
	var reply Reply
	frame, _ = f.Next()
	if err := ParseReply(frame.XML, &reply); err != nil || reply.Body != "two crates of pears" {
		t.Fatalf("%+v, %v", reply, err)
	}
}

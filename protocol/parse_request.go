package protocol

import (
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// ParseRequest resets r and reads a frame's XML into it. A failure is r.Err;
// Command, Classic, RequestID and Transaction then hold whatever could be read.
func ParseRequest(xml string, limits *Limits, r *Request) {
	r.Reset()
	if !parseCompactRequest(xml, limits, r) {
		parseAnyRequest(xml, limits, r)
	}
}

func parseAnyRequest(xml string, limits *Limits, r *Request) {
	r.Reset()
	if xml != "" && isSpace(xml[0]) {
		// People indent a declaration, which XML allows only at the very start.
		if trimmed := strings.TrimLeft(xml, " \t\r\n"); strings.HasPrefix(trimmed, "<?xml") {
			xml = trimmed
		}
	}
	xml, err := xmlscan.Decode(xml)
	if err != nil {
		r.Err = xmlError(err, limits.MaxDepth)
		return
	}
	p := requestReader{reader: newReader(xml, xmlscan.Options{MaxDepth: limits.MaxDepth}), r: r, limits: limits}
	p.maxBytes = limits.MaxFrameBytes
	p.envelope()
	r.Err = p.apply(p.finish(limits.MaxDepth))
	for set := p.given & ^repeating; set != 0; set &= set - 1 {
		p.values[set.first()] = ""
	}
	p.release()
}

const repeating headerSet = 1<<hXHeader | 1<<hParam | 1<<hAckID

// requestReader collects a request's headers, and validates them once it has them all: the command, which decides
// what they mean, may come last.
type requestReader struct {
	*reader
	r      *Request
	limits *Limits

	given, empty headerSet
	unknown      string // the first header that is not known
	classicID    string // the classic messageId
	headersRead  bool   // the headers were read to their end
	bodyErr      *Error
	schedule     []Param // those of the scheduleHeaders that were given
	attribute    string  // the first attribute on the envelope or on a header, where no attribute has a meaning
}

func (p *requestReader) envelope() {
	root := p.root()
	p.noteAttribute()
	switch {
	case root == "":
	case root == "message" || strings.EqualFold(root, "message"):
		p.longForm()
	default:
		p.refuse(p.r.setCommand(root))
		if p.r.Command == Put {
			p.refuse(Errorf(UnknownCommand, "PUT has a body, and so no short form: write <message><headers>…</headers><body>…</body></message>"))
		}
		p.headers()
	}
}

// noteAttribute remembers the first attribute that has nothing to do with namespaces, so that it can be refused.
// Ignoring it would turn <del key="A-17"> into a purge.
func (p *requestReader) noteAttribute() {
	for i := 0; i < len(p.Attrs) && p.attribute == ""; i++ {
		if name := p.Attrs[i].Name; !isNamespaced(name) {
			p.attribute = name
		}
	}
}

func (p *requestReader) longForm() {
	hasHeaders, hasBody := false, false
	for p.child() {
		switch name := p.local(); name {
		case "headers", "header":
			if hasHeaders {
				p.refuse(Errorf(BadHeader, "the envelope has a second <%s>; put all the headers in one <headers>", name))
				p.skip()
				continue
			}
			hasHeaders, p.r.Classic = true, name == "header"
			p.noteAttribute()
			p.headers()
			p.headersRead = p.Err() == nil
		case "body", "payload":
			if hasBody {
				p.refuse(Errorf(BadHeader, "the envelope has a second body; it takes one <body> or one <payload>"))
			}
			hasBody = true
			// What is wrong with a body counts only if the command needs one.
			earlier := p.err
			p.err = nil
			p.allow("encoding", "")
			if name == "payload" {
				p.err = nil // applications put attributes of their own there
			}
			p.body(&p.r.Message, name == "payload")
			p.bodyErr, p.err = p.err, earlier
		default:
			if p.err == nil {
				p.refuse(misplaced(name))
			}
			p.skip()
		}
	}
	p.headersRead = p.headersRead || p.Err() == nil
}

func misplaced(name string) *Error {
	if headerNamed(name) != hUnknown {
		return Errorf(BadHeader, "<%s> belongs inside <headers>", name)
	}
	return Errorf(BadHeader, "<message> cannot hold <%s> (did you mean <%s>?)", clip(name), nearest(name, []string{"headers", "body", "payload"}))
}

func (p *requestReader) headers() {
	for r := p.r; p.child(); {
		name := p.Name
		h := headerNamed(name)
		if h == hUnknown {
			name = p.local()
			h = headerNamed(name)
		}
		if h == hUnknown || r.Classic && !classicHeaders.has(h) {
			h = p.otherHeader(name)
		}
		switch h {
		case hUnknown:
			continue
		case hXHeader:
			p.allow("id", "type")
			p.addXHeader(p.xHeader())
		case hParam:
			p.allow("id", "")
			id := trim(p.attr("id"))
			if value := p.text(name); len(r.Params) <= p.limits.MaxHeaderBytes {
				r.Params = append(r.Params, Param{id, value})
			}
		default:
			p.noteAttribute()
			value := trim(p.text(name))
			switch {
			case value == "" && !h.isFlag():
				p.empty |= 1 << h
				continue
			case h == hAckID:
				r.AckIDs = append(r.AckIDs, value)
			case !p.given.has(h):
				p.values[h] = value
			case p.err == nil:
				p.refuse(Errorf(BadHeader, "the header %q is given twice", name))
			}
		}
		p.given |= 1 << h
	}
}

// addXHeader keeps at most one x-header more than the limit, which is enough to refuse the request.
func (p *requestReader) addXHeader(x XHeader) {
	if len(p.r.XHeaders) <= p.limits.MaxXHeaders {
		p.r.XHeaders = append(p.r.XHeaders, x)
	}
}

// otherHeader handles a header whose name is not standard. If the name is the classic spelling of a standard
// header, it returns that header. Otherwise it consumes the element and returns hUnknown.
func (p *requestReader) otherHeader(name string) header {
	switch {
	case !p.r.Classic && isScheduleHeader(name):
		p.readScheduleHeader(name)
	case !p.r.Classic:
		if p.unknown == "" {
			p.unknown = name
		}
		p.skip()
	case name == "queueName":
		return hDestination
	case name == "processingRule":
		return hRule
	case name == "messageId":
		p.classicID = trim(p.text(name))
	case name == "status":
		p.skip()
	default:
		p.addXHeader(p.classicXHeader(name))
	}
	return hUnknown
}

// apply fills in the request from the collected headers. It takes the envelope's error, and returns the request's
// error.
func (p *requestReader) apply(err *Error) *Error {
	r := p.r
	r.RequestID, r.Transaction = p.values[hRequestID], p.values[hTransaction]
	if commandErr := p.command(); commandErr != nil && (err == nil || err.Code == BadHeader) {
		return commandErr
	}
	if err != nil {
		return err
	}
	if r.Classic {
		p.dropUnneeded()
	} else if p.attribute != "" {
		return Errorf(BadHeader, "the attribute %s means nothing here; a header is an element, as in <destination>orders</destination>", quote(p.attribute))
	} else if err := p.refuseUnneeded(); err != nil {
		return err
	}
	size := len(r.Key)
	for set := p.given & r.Command.headers() &^ (repeating | 1<<hCommand); set != 0; set &= set - 1 {
		h := set.first()
		if err := r.set(h, p.values[h]); err != nil {
			return err
		}
		if sized.has(h) {
			size += len(p.values[h])
		}
	}
	for _, given := range p.schedule {
		if err := r.Set(given.Name, given.Value); err != nil {
			return err
		}
	}
	if r.Command == Put && p.bodyErr != nil {
		return p.bodyErr
	}
	if r.BodyKind == BodyXML && r.ContentType == "" {
		r.ContentType = "application/xml"
	}
	return r.check(p.limits, size)
}

func (p *requestReader) command() *Error {
	r, name := p.r, p.values[hCommand]
	switch {
	case name == "":
		if p.headersRead {
			r.Command = Put
		}
	case r.Command == 0:
		return r.setCommand(name)
	case !strings.EqualFold(name, r.Command.String()):
		return Errorf(BadHeader, "the root element says %s, but the header command says %s", r.Command, quote(name))
	}
	return nil
}

// refuseUnneeded refuses headers or a body that the command does not take, as the standard spelling requires.
func (p *requestReader) refuseUnneeded() *Error {
	r := p.r
	if p.unknown != "" {
		return unknownHeader(r.Command, p.unknown)
	}
	if extra := p.given &^ r.Command.headers(); extra != 0 {
		return notTaken(r.Command, extra.first())
	}
	if r.Command != Put {
		if trim(r.Body) != "" || p.bodyErr != nil {
			return Errorf(BadHeader, "%s takes no body", r.Command)
		}
		r.Body, r.BodyKind = "", BodyText
	}
	return checkEmpty(r.Command, p.empty)
}

// dropUnneeded drops headers or a body that the command does not take, as the classic spelling requires.
func (p *requestReader) dropUnneeded() {
	r, taken := p.r, p.r.Command.headers()
	for _, x := range r.XHeaders {
		if h := headerNamed(x.Name); (taken & clusterOnly).has(h) && trim(x.Value) != "" {
			p.values[h], p.given = trim(x.Value), p.given|1<<h
		}
	}
	if r.Command != Put {
		r.Body, r.BodyKind, r.XHeaders = "", BodyText, emptied(r.XHeaders)
	}
	if !taken.has(hParam) {
		r.Params = emptied(r.Params)
	}
	if !taken.has(hAckID) {
		r.AckIDs = emptied(r.AckIDs)
	}
	if !taken.has(hTransaction) {
		r.Transaction = ""
	}
	switch r.Command {
	case Put, Get, Browse:
		r.Key = p.classicID
	case Move:
		// MOVE knows no keys, and to ignore the id would move every message.
		r.MessageID = p.classicID
	}
}

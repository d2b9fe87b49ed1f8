package main

import (
	"bytes"
	"fmt"
	"strconv"
)

type wompLink struct {
	*wire
	opening      string // of a PUT, up to its body
	acknowledges bool
}

const wompClosing = "</body></message>"

func speakWOMP(w *wire, load workload, destination string, consumer bool) (link, error) {
	l := &wompLink{wire: w, acknowledges: load.durable}
	if load.topic {
		destination = "topic://" + destination
	}
	headers, greeting := "<destination>"+destination+"</destination>", "<stats/>"
	if consumer {
		mode := map[bool]string{true: "client", false: "auto"}[load.durable]
		greeting = fmt.Sprintf("<subscribe>%s<prefetch>%d</prefetch><ack>%s</ack></subscribe>", headers, prefetch, mode)
	}
	if !load.durable {
		headers += "<delivery-mode>NONPERSISTENT</delivery-mode>"
	}
	if load.window == 0 {
		headers += "<quiet/>"
	}
	opening := "<message><headers>" + headers + "</headers><body>"
	l.opening = fmt.Sprint(len(opening)+bodyBytes+len(wompClosing), "\n", opening)
	w.put(fmt.Sprint(len(greeting), "\n", greeting), nil, "")
	return l, l.confirm()
}

func (l *wompLink) frame() ([]byte, error) {
	length, err := l.line()
	if err != nil {
		return nil, err
	}
	return l.counted(length, 0)
}

func (l *wompLink) send(body []byte) { l.put(l.opening, body, wompClosing) }

func (l *wompLink) confirm() error {
	frame, err := l.frame()
	if err == nil && !bytes.HasPrefix(frame, []byte("<message><headers><status>OK<")) {
		return unexpected(frame)
	}
	return err
}

func (l *wompLink) receive() ([]byte, error) {
	frame, err := l.frame()
	if err != nil {
		return nil, err
	}
	rest, ok := bytes.CutSuffix(frame, []byte(wompClosing+"\n"))
	if !ok || len(rest) < bodyBytes {
		return nil, unexpected(frame)
	}
	headers, body := rest[:len(rest)-bodyBytes], rest[len(rest)-bodyBytes:]
	if l.acknowledges {
		const opening, closing = "<ack><quiet/><ack-id>", "</ack-id></ack>"
		_, id, _ := bytes.Cut(headers, []byte("k-id>"))
		id, _, _ = bytes.Cut(id, []byte("<"))
		l.put("", strconv.AppendInt(l.AvailableBuffer(), int64(len(opening)+len(id)+len(closing)), 10), "\n")
		l.put(opening, id, closing)
	}
	return body, nil
}

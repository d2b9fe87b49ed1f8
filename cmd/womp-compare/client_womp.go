package main

import (
	"bytes"
	"fmt"
	"strconv"
)

type wompClient struct {
	*bufferedConn
	prefix       string // the start of a PUT, up to its body
	acknowledges bool
}

const wompSuffix = "</body></message>"

func wompDriver(w *bufferedConn, load workload, destination string, consumer bool) (client, error) {
	c := &wompClient{bufferedConn: w, acknowledges: load.durable}
	if load.topic {
		destination = "topic://" + destination
	}
	headers, firstRequest := "<destination>"+destination+"</destination>", "<stats/>"
	if consumer {
		mode := map[bool]string{true: "client", false: "auto"}[load.durable]
		firstRequest = fmt.Sprintf("<subscribe>%s<prefetch>%d</prefetch><ack>%s</ack></subscribe>", headers, prefetch, mode)
	}
	if !load.durable {
		headers += "<delivery-mode>NONPERSISTENT</delivery-mode>"
	}
	if load.window == 0 {
		headers += "<quiet/>"
	}
	prefix := "<message><headers>" + headers + "</headers><body>"
	c.prefix = fmt.Sprint(len(prefix)+bodyBytes+len(wompSuffix), "\n", prefix)
	w.put(fmt.Sprint(len(firstRequest), "\n", firstRequest), nil, "")
	return c, c.confirm()
}

func (c *wompClient) frame() ([]byte, error) {
	length, err := c.line()
	if err != nil {
		return nil, err
	}
	return c.readCounted(length, 0)
}

func (c *wompClient) send(body []byte) { c.put(c.prefix, body, wompSuffix) }

func (c *wompClient) confirm() error {
	frame, err := c.frame()
	if err == nil && !bytes.HasPrefix(frame, []byte("<message><headers><status>OK<")) {
		return unexpected(frame)
	}
	return err
}

func (c *wompClient) receive() ([]byte, error) {
	frame, err := c.frame()
	if err != nil {
		return nil, err
	}
	rest, ok := bytes.CutSuffix(frame, []byte(wompSuffix+"\n"))
	if !ok || len(rest) < bodyBytes {
		return nil, unexpected(frame)
	}
	headers, body := rest[:len(rest)-bodyBytes], rest[len(rest)-bodyBytes:]
	if c.acknowledges {
		const prefix, suffix = "<ack><quiet/><ack-id>", "</ack-id></ack>"
		_, id, _ := bytes.Cut(headers, []byte("k-id>"))
		id, _, _ = bytes.Cut(id, []byte("<"))
		c.put("", strconv.AppendInt(c.AvailableBuffer(), int64(len(prefix)+len(id)+len(suffix)), 10), "\n")
		c.put(prefix, id, suffix)
	}
	return body, nil
}

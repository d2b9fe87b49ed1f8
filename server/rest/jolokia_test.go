package rest_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

const queueMBean = "org.apache.activemq:type=Broker,brokerName=shop,destinationType=Queue,destinationName="

type jolokiaResponse struct {
	Request   struct{ Type, MBean string }
	Value     json.RawMessage
	Timestamp int64
	Status    int
	Error     string
	ErrorType string `json:"error_type"`
}

// String returns the status, and then the value or the class of the error.
func (r jolokiaResponse) String() string {
	return fmt.Sprintf("%d %s%s", r.Status, r.Value, r.ErrorType[strings.LastIndex(r.ErrorType, ".")+1:])
}

func (c caller) jolokia(status int, request, body string, headers ...string) (r jolokiaResponse) {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	c.do(status, method+" /api/jolokia"+path, body, headers...).decode(&r)
	return r
}

func (c caller) readMBean(path string, headers ...string) jolokiaResponse {
	c.t.Helper()
	return c.jolokia(200, "GET /read/"+path, "", headers...)
}

func TestJolokiaAnswersKEDAsPoll(t *testing.T) {
	c := start(t, "")
	c.send("/queues/orders", "a", "b", "c")
	// KEDA sends these headers, and a login even to a broker without users.
	r := c.as("admin").readMBean(queueMBean+"orders/QueueSize", "Origin: http://"+c.addr, "Content-Type: application/json")
	equal(t, r.String(), "200 3")
	equal(t, r.Request.Type+" "+r.Request.MBean, "read "+queueMBean+"orders")
	if r.Timestamp < 1e9 || r.Timestamp > 1e11 {
		t.Errorf("the timestamp %d is not in seconds", r.Timestamp)
	}
	c.do(200, "DELETE /queues/orders/messages", "")
	equal(t, c.readMBean(queueMBean+"orders/QueueSize").String(), "200 0")
}

func TestJolokiasAttributesAreThoseOfTheManual(t *testing.T) {
	c := start(t, "")
	c.send("/queues/q", "1", "2", "3", "4", "5", "6")
	c.do(201, "POST /queues/q?delay=1h", "delayed")
	for range 2 {
		c.settle(204, c.do(200, "POST /queues/q/poller", ""), "acknowledge=true")
	}
	c.do(200, "POST /queues/q/poller", "")
	all := c.readMBean(queueMBean + "q")
	equal(t, all.String(), `200 {"ConsumerCount":0,"DequeueCount":2,"EnqueueCount":7,"ExpiredCount":0,"InFlightCount":1,"Name":"q","QueueSize":4}`)

	_, section, _ := strings.Cut(manual(t), "\n## Jolokia\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := regexp.MustCompile("(?m)^\\| `([A-Z]\\w+)` \\|").FindAllStringSubmatch(section, -1)
	equal(t, len(rows), strings.Count(string(all.Value), ":"))
	for _, row := range rows {
		equal(t, c.readMBean(queueMBean+"q/"+row[1]).Status, 200)
	}

	c.do(201, "POST /queues/brief?time-to-live=1ms", "m")
	c.do(201, "POST /queues/brief?delay=2ms", "outlasts the other")
	_, err := c.wire().Subscribe(t.Context(), "idle", nil)
	check(t, err)
	c.do(200, "POST /queues/brief/poller?wait=30s&selector="+url.QueryEscape("JMSExpiration = 0"), "")
	c.do(204, "POST /queues/brief/poller", "")
	equal(t, c.readMBean(queueMBean+"brief/ExpiredCount").String(), "200 1")
	equal(t, c.readMBean(queueMBean+"idle/ConsumerCount").String(), "200 1")
}

func TestJolokiasFormsOfARequest(t *testing.T) {
	c := start(t, "")
	for i, name := range []string{"orders", "a//b!", "eu:orders", "x=y*", "bücher [1]", "DLQ.orders"} {
		for range i + 1 {
			c.send("/queues/"+url.PathEscape(name), "m")
		}
	}
	c.do(201, "PUT /topics/orders/subscriptions/audit", "")
	c.send("/topics/orders", "m", "m")
	const sorted = `"org.apache.activemq:brokerName=%s,destinationName=%s,destinationType=Queue,type=Broker"`
	const read = "GET /read/" + queueMBean
	post := func(members string) string { return `{"type":"read","mbean":"` + queueMBean + members + `}` }
	for _, row := range []struct{ request, body, want string }{
		{"GET /read/org.apache.activemq:destinationName=orders,brokerName=other,destinationType=Queue,type=Broker/QueueSize/", "", "200 1"},
		{"GET /?p=" + url.QueryEscape("/read/"+queueMBean+"orders/QueueSize"), "", "200 1"},
		{"GET /read/" + strings.Replace(queueMBean, "Queue", "Topic", 1) + "orders/EnqueueCount", "", "200 2"},
		{read + "orders/QueueSize,Name?mimeType=application/json&includeStackTrace=false", "", `200 {"Name":"orders","QueueSize":1}`},
		{read + "a!/!/b!!/QueueSize", "", "200 2"},
		{read + "eu_orders/QueueSize", "", "200 3"},
		{read + "x&amp;y&ast;/QueueSize", "", "200 4"},
		{read + url.PathEscape("bücher [1]") + "/QueueSize", "", "200 5"},
		{read + "DLQ.orders/QueueSize", "", "200 6"},
		{read + "*.orders/QueueSize,ProducerCount", "", "200 {" + fmt.Sprintf(sorted, "shop", "DLQ.orders") + `:{"QueueSize":6}}`},
		{read + "a*/QueueSize?canonicalNaming=false", "", `200 {"` + queueMBean + `a//b!":{"QueueSize":2}}`},
		{"GET /search/org.apache.activemq:destinationName=" + url.PathEscape("*[?]") + ",*", "", "200 [" + fmt.Sprintf(sorted, "localhost", "bücher [1]") + "]"},
		{"GET /search/java.lang:*", "", "200 []"},
		{"POST ", post(`a//b!","attribute":"QueueSize"`), "200 2"},
		{"POST /", "\uFEFF" + post(`orders","attribute":["QueueSize"]`) + "\r\n", `200 {"QueueSize":1}`},
		{"POST /read?ignoreErrors=true", strings.Replace(post(`orders","attribute":"QueueSize"`), "read", "READ", 1), "200 1"},
		{read + "absent/QueueSize", "", "200 0"},
		{read + "ab_sent/QueueSize", "", "200 0"},

		{read + "ab*/QueueSize", "", "404 InstanceNotFoundException"},
		{read + "%3E/QueueSize", "", "404 InstanceNotFoundException"},
		{read + "a..b/QueueSize", "", "404 InstanceNotFoundException"},
		{read + "orders,endpoint=Consumer/QueueSize", "", "404 InstanceNotFoundException"},
		{"GET /read/java.lang:type=Memory/HeapMemoryUsage", "", "404 InstanceNotFoundException"},
		{read + "orders/ProducerCount", "", "404 AttributeNotFoundException"},
		{read + "orders/QueueSize,ProducerCount", "", "404 AttributeNotFoundException"},
		{read + "*/ProducerCount", "", "404 AttributeNotFoundException"},
		{"GET /read/orders", "", "400 MalformedObjectNameException"},
		{read + "orders,type=Broker", "", "400 MalformedObjectNameException"},
		{read + "orders?ignoreErrors=perhaps", "", "400 IllegalArgumentException"},
		{"POST /", post(`orders","attribute":7`), "400 IllegalArgumentException"},
		{read + "a/b/QueueSize", "", "500 UnsupportedOperationException"},
		{read + "orders?callback=f", "", "500 UnsupportedOperationException"},
		{"GET /exec/" + queueMBean + "orders/purge", "", "500 UnsupportedOperationException"},
		{"GET ", "", "500 UnsupportedOperationException"},
		{"POST /", post(`orders","target":{"url":"other"}`), "500 UnsupportedOperationException"},
	} {
		if got := c.jolokia(200, row.request, row.body); got.String() != row.want {
			t.Errorf("%s %s: got %s (%s), want %s", row.request, row.body, got, got.Error, row.want)
		}
	}
	c.holds("orders", "m")

	ignoring := c.jolokia(200, "POST /", post(`orders","attribute":["QueueSize","Size"],"config":{"ignoreErrors":true}`))
	if !strings.HasPrefix(ignoring.String(), `200 {"QueueSize":1,"Size":"ERROR: `) {
		t.Errorf("with ignoreErrors: got %s", ignoring)
	}
	var bulk []jolokiaResponse
	c.do(200, "POST /api/jolokia", "["+post(`a..b"`)+","+post(`orders","attribute":"QueueSize"`)+"]").decode(&bulk)
	equal(t, fmt.Sprint(bulk), "[404 InstanceNotFoundException 200 1]")

	equal(t, c.jolokia(400, "POST /", "type=read").String(), "400 IllegalArgumentException")
	equal(t, c.jolokia(413, "POST /", strings.Repeat(" ", 256<<10+1)).Status, 413)
	equal(t, c.jolokia(405, "DELETE /read/"+queueMBean+"orders", "").Status, 405)
}

func TestJolokiaShowsAUserOnlyWhatStatsDoes(t *testing.T) {
	c := start(t, user(t, "root", `send=">"`)+user(t, "scaler", `receive="orders"`))
	c.as("root").send("/queues/orders,pay_roll,pay:day", "m")

	const poll = "GET /api/jolokia/read/" + queueMBean + "orders/QueueSize"
	equal(t, c.do(401, poll, "").header.Get("WWW-Authenticate"), `Basic realm="WOMP", charset="UTF-8"`)
	equal(t, c.as("stranger").jolokia(401, "GET /", "").String(), "401 SecurityException")
	scaler := c.as("scaler")
	equal(t, scaler.readMBean(queueMBean+"orders/QueueSize").String(), "200 1")
	for _, name := range []string{"pay_roll", "pay_day", "absent"} {
		equal(t, scaler.readMBean(queueMBean+name+"/QueueSize").String(), "403 SecurityException")
	}
	equal(t, scaler.jolokia(200, "GET /search/*:*?canonicalNaming=false", "").String(),
		`200 ["`+strings.Replace(queueMBean, "shop", "localhost", 1)+`orders"]`)
}

func TestJolokiaTakesAScriptsOriginAndRefusesAWebPages(t *testing.T) {
	c := start(t, "")
	c.send("/queues/orders", "m")
	const path, origin = queueMBean + "orders/QueueSize", "Origin: http://localhost"
	equal(t, c.readMBean(path, origin).String(), "200 1")
	for _, header := range []string{"User-Agent: Mozilla/5.0", "Sec-Fetch-Site: cross-site", "Host: rebound.example"} {
		equal(t, c.jolokia(403, "GET /read/"+path, "", origin, header).String(), "403 SecurityException")
	}
	c.do(403, "GET /queues/orders", "", origin)
}

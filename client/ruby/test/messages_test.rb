# frozen_string_literal: true

require "test_helper"

class MessagesTest < BrokerTest
  parallelize_me!

  TEXTS = ["", " \t padded \n", "Ж 梨 إجاص 🍐", "<a b=\"c\">&amp;</a>", "]]>", "a\r\nb\rc", "\uFEFFbom", "nul\0 é \e[0m",
           "\uFFFE", "</body></message>12\n", "é<" * 400_000].freeze

  def test_any_text_comes_back_as_it_went
    put_all(womp, queue, TEXTS)
    TEXTS.each { |text| assert text == take.body, "#{text[0, 40].inspect} changed" }
  end

  def test_markup_does_not_grow_on_its_way
    markup = "<a/>" * 1_500_000 # escaped, it would be past the broker's max-frame
    womp.put(queue, markup)
    assert markup == take.body
  end

  def test_random_text_and_bytes_come_back_as_they_went
    random = Random.new(1)
    points = [*0..127, 0x85, 0xE9, 0x2028, 0xD7FF, 0xE000, 0xFFFD, 0xFFFF, 0x10FFFF]
    sent = Array.new(100) { [random.bytes(random.rand(50)), Array.new(5) { points.sample(random: random) }.pack("U*")] }
    put_all(womp, queue, sent.flatten)
    assert_equal(sent.flatten.map { |body| [body, body.encoding] }, bodies.map { |body| [body, body.encoding] })
  end

  def test_text_in_another_encoding_is_converted_and_broken_text_goes_as_bytes
    put_all(womp, queue, ["é".encode("ISO-8859-1"), "梨".encode("UTF-16LE"), "é".dup.force_encoding("US-ASCII"), "\xE9"])
    assert_equal ["é", "梨", "é", "\xE9".b], bodies
  end

  def test_text_that_xml_cannot_carry_stays_text_under_its_own_content_type
    womp.put(queue, "é\e", content_type: "text/x-log")
    message = take
    assert_equal ["é\e", false, "text/x-log; charset=utf-8"], [message.body, message.binary?, message.content_type]
  end

  def test_headers_keep_their_types
    headers = { "s" => " é<\"\r\n", "empty" => "", "i" => -2**31, "l" => (2**63) - 1, "d" => 1e-300, "no" => false,
                "yes" => true, "inf" => -Float::INFINITY, "名 <&\">" => "x" }
    womp.put(queue, "m", headers: { **headers, short: [:short, 7], absent: nil, nan: Float::NAN })
    got = womp.get(queue, selector: "l > 0 AND yes AND short = 7").headers
    assert_predicate got["nan"], :nan?
    assert got.except("nan").eql?(headers.merge("short" => 7)), got.inspect
  end

  def test_standard_headers
    options = { key: "k", group: "g", priority: 9, correlation_id: "c&", content_type: "a/b", reply_to: "queue://r" }
    receipt = womp.put(queue, "m", persistent: false, time_to_live: 600, **options)
    message = womp.get(queue, key: "k")
    assert_equal(options, options.to_h { |name, _| [name, message.public_send(name)] })
    assert_equal [receipt.message_id, "queue://#{queue}", false, false, 1],
                 [message.message_id, message.destination, message.persistent?, message.redelivered?,
                  message.delivery_count]
    assert_in_delta Time.now, message.timestamp, 600
  end

  def test_durations_are_seconds
    womp.put(queue, "later", delay: 600)
    womp.put(queue, "soon", delay: 0.7)
    assert_equal "soon", take.body
    assert_nil womp.get(queue, wait: 0.05)
  end

  def test_a_duplicate_id_is_stored_once_and_does_not_disturb_the_next_message
    first, second = put_all(womp, queue, %w[a b], duplicate_id: "d")
    womp.put(queue, "c")
    assert_equal [false, true, first.message_id], [first.duplicate?, second.duplicate?, second.message_id]
    assert_equal %w[a c], bodies
  end

  def xml_files
    order = "<order><price>5é</price></order>"
    declared = ->(name) { "<?xml version='1.0' encoding='#{name}'?>\r\n#{order}\r\n" }
    [order, "\uFEFF#{declared["utf-8"]}", *%w[iso-8859-1 Windows-1252].map { |name| declared[name].encode(name) },
     *%w[UTF-16LE UTF-16BE].map { |name| "\uFEFF#{declared["UTF-16"]}".encode(name) },
     "<!-- a -->\n<!DOCTYPE order [<!ENTITY p '5é'>]><order><price>&p;</price></order>"]
  end

  def test_an_xml_file_goes_through_a_rule_however_it_is_written_and_read
    xml_files.product([nil, "UTF-8", "US-ASCII", "BINARY"]).each do |file, read_as|
      womp.put(queue, file.dup.force_encoding(read_as || file.encoding), xml: true)
      assert_equal "application/xml", womp.browse(queue).first.content_type
      assert_equal "5é €", womp.get(queue, rule: "price", params: { unit: "€" }, &:body), file.inspect
    end
  end

  def test_the_bytes_of_an_xml_file_are_read_in_the_charset_of_their_content_type
    file = "<?xml version='1.0' encoding='ISO-8859-1'?><a>5 €</a>".encode("ISO-8859-15").b
    womp.put(queue, file, xml: true, content_type: "text/xml; charset=ISO-8859-15")
    assert_equal ["<a>5 €</a>"], bodies
  end

  def test_an_xml_body_cannot_reach_into_its_envelope
    ["</payload><headers><priority>9</priority></headers><payload>", "</payload><body>b</body><payload>",
     "</payload></message><message><headers><destination>#{queue}</destination></headers><payload>"].each do |xml|
      assert_raises(WOMP::ServerError) { womp.put(queue, xml, xml: true) }
    end
    assert_empty bodies
  end

  def test_a_refusal_names_its_cause_and_the_client_goes_on
    assert_error(WOMP::ServerError, /bad-header.*priority/) { womp.put(queue, "m", priority: 12) }
    assert_error(WOMP::ServerError, /bad-xml/) { womp.put(queue, "<a>", xml: true) }
    assert_equal "unknown-rule", assert_raises(WOMP::ServerError) { womp.get(queue, rule: "absent") }.code
    assert_error(WOMP::ServerError, /too-large.*max-frame/) { womp.put(queue, "x" * 9_000_000) }
    womp.put(queue, "m")
    assert_equal ["m"], bodies
  end

  def test_wrong_arguments
    assert_error(ArgumentError, /unknown keyword: :ttl .*time_to_live/) { womp.put(queue, "m", ttl: 1) }
    assert_error(ArgumentError, /String, not NilClass/) { womp.put(queue, nil) }
    assert_error(ArgumentError, /x-header h holds U\+0000/) { womp.put(queue, "m", headers: { h: "\0" }) }
    assert_error(ArgumentError, /header h is a Hash/) { womp.put(queue, "m", headers: { h: {} }) }
    assert_error(ArgumentError, /key is not valid text/) { womp.put(queue, "m", key: "\xE9") }
    assert_error(ArgumentError, /has or declares/) { womp.put(queue, "<?xml encoding='x'?><a>\xE9</a>", xml: true) }
    assert_error(ArgumentError, /wait is "5s"/) { womp.get(queue, wait: "5s") }
    assert_error(ArgumentError, /concurrency is 0/) { womp.work(queue, concurrency: 0) { nil } }
    assert_error(ArgumentError, %r{"http://a" is not HOST:PORT}) { WOMP.connect("http://a") }
    assert_empty bodies
  end

  def test_browse_pages_and_delete_counts
    put_all(womp, queue, 1..250)
    womp.put(queue, "keyed", key: "k")
    assert_equal 1, womp.delete(queue, key: "k")
    assert_error(WOMP::ServerError, /bad-header/) { womp.delete(queue, key: nil) }
    assert_equal (1..250).map(&:to_s), bodies
    assert_equal 250, womp.delete(queue, remove: true)
  end

  def test_move_takes_the_messages_that_match_and_returns_dead_letters
    id = womp.put(queue, "by id").message_id
    womp.put(queue, "dead")
    assert_equal 1, womp.move(queue, to: "#{queue}.other", message_id: id)
    assert_error(WOMP::ServerError, /bad-header/) { womp.move(queue, to: "#{queue}.other", selector: nil) }
    take.nack(dead: true)
    assert_equal 1, womp.move("DLQ.#{queue}")
    assert_equal [["dead"], ["by id"]], [bodies, bodies("#{queue}.other")]
  end

  def test_a_move_that_leaves_messages_behind_raises
    put_all(womp, queue, 1..3)
    assert_error(WOMP::QueueFull, /moved 2, and left others behind/) { womp.move(queue, to: "small.#{queue}") }
    assert_equal ["3"], bodies
  end

  def test_stats_counts_each_state_of_a_message
    put_all(womp, queue, 1..6)
    take.ack
    2.times { take }
    assert_equal [["queue://#{queue}", 3, 2, 6, 1]],
                 (womp.stats(queue).map { _1.to_h.values_at(:name, :ready, :in_flight, :received, :settled) })
    assert_equal womp.browse(queue).first.timestamp, womp.stats.find { _1.name == "queue://#{queue}" }.oldest
  end

  def test_threads_share_a_client
    client = womp
    Array.new(8) { |t| Thread.new { 25.times { |n| client.put(queue, "#{t} #{n}") } } }.each(&:join)
    assert_equal 200, bodies.uniq.size
  end

  def test_request_and_reply
    responder = Thread.new(connect) do |client|
      client.work(queue) do |question|
        question.reply(question.body.upcase)
        client.stop if question.body == "b"
      end
    end
    assert_equal(%w[A B], %w[a b].map { |body| womp.request(queue, body).body })
    assert responder.join(TIMEOUT)
  end

  def test_a_late_reply_does_not_answer_the_next_request
    time_out_a_request(womp, "first")
    asking = Thread.new { womp.request(queue, "second").body }
    2.times { take.then { |message| message.reply("to the #{message.body}") } }
    assert_equal "to the second", asking.value
  end

  def test_a_reply_to_a_requester_that_has_gone_is_dropped
    asker = connect
    time_out_a_request(asker, "q")
    asker.close
    assert_nil take.reply("too late")
  end

  def test_connect_with_a_block_closes_and_returns_what_it_held
    womp.put(queue, "m")
    client = WOMP.connect(SHARED.address) { |inner| inner.get(queue) && inner }
    assert_error(WOMP::ClosedError, /closed/) { client.put(queue, "x") }
    assert_equal 2, womp.get(queue).delivery_count
  end

  private

  # A request that times out before it is written is never sent, so this tries until one has reached the queue.
  def time_out_a_request(client, body)
    loop do
      assert_raises(WOMP::TimeoutError) { client.request(queue, body, timeout: 0.05) }
      break if client.browse(queue).any?
    end
  end
end

# frozen_string_literal: true

require "test_helper"

class ReconnectionTest < BrokerTest
  parallelize_me!

  def losing(side, command) = proxy { |direction, xml| :cut if direction == side && xml.include?(">#{command}<") }

  def refusing(code, leader = nil)
    proxy do |direction, xml|
      next unless direction == :request && (id = xml[%r{<request-id>.*?</request-id>}])

      error = %(<error code="#{code}">no</error><leader>#{leader}</leader>)
      "<message><headers><status>ERROR</status>#{id}#{error}</headers></message>"
    end
  end

  # Puts 0 to 7, of which 2 and 5 are refused, and returns which were.
  def put_with_refusals(client, destination)
    error = assert_raises(WOMP::PipelineError) do
      client.pipeline { |pipeline| 8.times { |n| pipeline.put(destination, n.to_s, priority: n % 3 == 2 ? 12 : 4) } }
    end
    error.results.each_index.reject { |n| error.results[n].is_a?(WOMP::Receipt) }
  end

  def test_a_put_whose_confirmation_is_lost_is_stored_once
    assert_predicate connect(losing(:reply, "PUT").address).put(queue, "m"), :duplicate?
    assert_equal ["m"], bodies
    assert_match(/lost the connection/, @log.pop)
  end

  def test_a_pipeline_with_refusals_doubles_nothing_wherever_the_connection_breaks
    [*1..14].product(%i[request reply]).each do |at, side|
      count = 0
      cutting = proxy { |way, xml| :cut if way == side && xml.include?(">PUT<") && (count += 1) == at }
      client = connect(cutting.address)
      destination = "#{queue}.#{side}#{at}"
      assert_equal [2, 5], put_with_refusals(client, destination)
      assert_equal %w[0 1 3 4 6 7], bodies(destination), "cut at #{side} #{at}"
    end
  end

  def test_frames_that_arrive_late_from_a_broken_connection_double_nothing
    count = 0
    all_sent = Thread::Queue.new
    late = proxy do |direction, xml|
      next all_sent.pop || (:last if xml.include?("out-of-sequence")) if direction == :reply && xml.include?(">PUT<")
      next unless xml.include?(">PUT<") && (count += 1) > 3

      all_sent.close if count == 5
      :hold
    end
    client = connect(late.address)
    assert_raises(WOMP::PipelineError) do
      client.pipeline { |pipeline| 5.times { |n| pipeline.put(queue, n.to_s, priority: n == 1 ? 12 : 4) } }
    end
    late.release
    client.put(queue, "5")
    assert_equal %w[0 2 3 4 5], bodies
  end

  def test_a_full_queue_refuses_only_its_own_messages
    error = assert_raises(WOMP::PipelineError) do
      womp.pipeline { |pipeline| 200.times { |n| ["small.#{queue}", queue].each { |to| pipeline.put(to, n.to_s) } } }
    end
    assert_equal 198, error.results.grep(WOMP::QueueFull).size
    assert_equal [%w[0 1], (0...200).map(&:to_s)], [bodies("small.#{queue}"), bodies]
  end

  def test_a_commit_is_stored_once_whether_it_or_its_confirmation_is_lost
    %i[request reply].each do |side|
      connect(losing(side, "COMMIT").address).transaction { |tx| 2.times { tx.put("small.#{queue}.#{side}", "m") } }
      assert_equal %w[m m], bodies("small.#{queue}.#{side}")
    end
  end

  def test_a_commit_with_an_ack_succeeds_if_only_its_confirmation_is_lost
    womp.put(queue, "job")
    client = connect(losing(:reply, "COMMIT").address)
    client.transaction { |tx| tx.ack(client.get(queue)) || tx.put("#{queue}.out", "result") }
    assert_equal [[], ["result"]], [bodies, bodies("#{queue}.out")]
  end

  def test_a_commit_with_an_ack_fails_whole_if_it_is_lost
    womp.put(queue, "job")
    client = connect(losing(:request, "COMMIT").address)
    assert_raises(WOMP::StaleAck) do
      client.transaction { |tx| tx.ack(client.get(queue)) || tx.put("#{queue}.out", "lost") }
    end
    client.transaction { |tx| tx.ack(client.get(queue, wait: TIMEOUT)) || tx.put("#{queue}.out", "result") }
    assert_equal [[], ["result"]], [bodies, bodies("#{queue}.out")]
  end

  def test_a_commit_works_at_a_server_that_does_not_know_the_producer
    first = own_broker
    client = connect([first.address, SHARED.address])
    client.transaction { |tx| tx.put(queue, "for the first") }
    first.kill
    womp.put(queue, "job")
    2.times { client.put("#{queue}.out", "sent") }
    client.transaction { |tx| tx.ack(client.get(queue)) || tx.put("#{queue}.out", "result") }
    assert_equal [[], %w[sent sent result]], [bodies, bodies("#{queue}.out")]
  end

  def test_a_delete_is_not_repeated
    assert_error(WOMP::ConnectionError, /may or may not/) { connect(losing(:reply, "DEL").address).delete(queue) }
  end

  def test_a_request_fails_at_once_when_its_reply_queue_is_lost
    assert_error(WOMP::ConnectionError, /was sent/) { connect(losing(:reply, "PUT").address).request(queue, "a") }
    late = proxy { |direction, xml| :last if direction == :reply && xml.include?(">PUT<") }
    assert_error(WOMP::ConnectionError, /was sent/) { connect(late.address).request(queue, "b") }
    assert_equal %w[a b], bodies
  end

  def test_it_follows_the_leader_that_a_follower_names
    broker = own_broker
    connect(refusing("not-leader", broker.address).address).put(queue, "m")
    assert_equal ["m"], bodies(queue, connect(broker.address))
    assert_equal 1, connect(refusing("not-leader", broker.address).address).delete(queue)
  end

  def test_it_leaves_a_server_that_cannot_answer
    codes = %w[not-leader shutting-down store-failed]
    codes.each { |code| connect([refusing(code).address, SHARED.address]).put(queue, code) }
    assert_equal codes, bodies
  end

  def test_it_leaves_a_silent_server
    silent = proxy { |direction, xml| :hold if direction == :reply && !xml.include?(">CONNECT<") }
    connect("#{silent.address}, womp://#{SHARED.address}", heartbeat: 0.3).put(queue, "m")
    assert_equal ["m"], bodies
  end

  def test_a_put_that_timed_out_does_not_disturb_the_next
    swallowed = proxy { |direction, xml| :hold if direction == :request && xml.include?(">first<") }
    client = connect(swallowed.address, timeout: 2)
    assert_raises(WOMP::TimeoutError) { client.put(queue, "first") }
    client.put(queue, "second")
    assert_equal ["second"], bodies
  end

  def test_a_named_subscription_waits_for_the_server_to_drop_its_old_connection
    stale = proxy do |direction, xml|
      next :hold if direction == :request && xml.include?(">PUT<")

      :cut if xml.include?(">GET<")
    end
    client = connect(stale.address)
    subscription = client.subscribe("topic://#{queue}", name: queue, durable: true)
    client.pipeline { |pipeline| pipeline.put("topic://#{queue}", "m") || client.get(queue) }
    stale.release
    assert_equal "m", subscription.receive(wait: TIMEOUT).body
  end

  def test_a_killed_broker_loses_and_doubles_nothing_and_subscriptions_return
    broker = own_broker
    client = connect(broker.address)
    subscription = client.subscribe("topic://t")
    client.pipeline do |pipeline|
      3000.times do |n|
        pipeline.put(queue, n.to_s)
        broker.restart if n % 1000 == 500
      end
    end
    assert_equal (0...3000).map(&:to_s), bodies(queue, client)
    client.put("topic://t", "heard", persistent: false)
    assert_equal "heard", subscription.receive(wait: TIMEOUT).body
    broker.restart
    refute_predicate client.put(queue, "after a number that the broker forgot"), :duplicate?
  end

  def test_an_absent_server_is_named
    broker = own_broker
    client = connect(broker.address, timeout: 2)
    broker.kill
    assert_error(WOMP::ConnectionError, /#{broker.address}.*refused/) { WOMP.connect(broker.address) }
    assert_error(WOMP::TimeoutError, /no answer in 2 s; cannot connect.*#{broker.address}/) { client.put(queue, "m") }
    connect([broker.address, SHARED.address]).put(queue, "m")
    assert_equal ["m"], bodies
  end

  def test_forked_processes_share_neither_connection_nor_producer
    ruby(<<~RUBY, queue)
      womp = WOMP.connect(logger: Object.new)
      womp.put(ARGV[0], "before")
      held = womp.get(ARGV[0])
      3.times { |n| fork { 5.times { |i| womp.put(ARGV[0], "\#{n}.\#{i}") } && womp.close } }
      fork { womp.close }
      abort "a child failed" unless Process.waitall.all? { |_, status| status.success? }
      held.ack
      womp.put(ARGV[0], "after")
    RUBY
    assert_equal [*[*0..2].product([*0..4]).map { |pair| pair.join(".") }, "after"], bodies.sort
  end
end

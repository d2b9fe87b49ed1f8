# frozen_string_literal: true

require "test_helper"

class ConsumingTest < BrokerTest
  parallelize_me!

  def test_ack_nack_and_dead_letters
    womp.put(queue, "m", time_to_live: 90.5)
    take.nack
    message = take
    assert_equal [true, 2], [message.redelivered?, message.delivery_count]
    message.touch
    message.nack(dead: true, reason: "no <such> customer")
    dead = take("DLQ.#{queue}")
    assert_equal ["queue://#{queue}", 90.5], [dead.original_destination, dead.original_time_to_live]
    assert_includes dead.dead_reason, "no <such> customer"
    2.times { dead.ack }
    assert_empty bodies("DLQ.#{queue}")
  end

  def test_an_ack_after_its_timeout_is_stale
    womp.put(queue, "m")
    late = womp.get(queue, ack_timeout: 0.01)
    take
    assert_raises(WOMP::StaleAck) { late.ack }
  end

  def test_a_block_acknowledges_only_if_it_runs_to_its_end
    put_all(womp, "once.#{queue}", %w[done raised broken interrupted])
    assert_equal "done", womp.get("once.#{queue}", &:body)
    assert_raises(IOError) { womp.get("once.#{queue}") { raise IOError, "disk\0 \xFF gone" } }
    womp.get("once.#{queue}") { break }
    assert_raises(Timeout::Error) { womp.get("once.#{queue}") { Timeout.timeout(0.01) { sleep } } }
    dead = Array.new(3) { take("DLQ.once.#{queue}") }
    assert_equal %w[raised broken interrupted], dead.map(&:body)
    assert_match(/IOError: disk.*gone/, dead.first.dead_reason)
    assert_empty bodies("once.#{queue}")
  end

  def test_a_message_for_an_interrupted_get_goes_back_unseen
    client = connect
    assert_raises(Timeout::Error) { Timeout.timeout(0.1) { client.get(queue, wait: 600) } }
    womp.put(queue, "m")
    assert_equal 1, take.delivery_count
  end

  def test_closing_a_subscription_returns_the_prefetched_and_keeps_the_received
    put_all(womp, queue, 1..300)
    subscription = womp.subscribe(queue, prefetch: 300)
    first = subscription.receive
    subscription.close
    first.ack
    assert_raises(WOMP::ClosedError) { subscription.receive }
    rest = Array.new(299) { womp.get(queue) }
    assert_equal [(2..300).map(&:to_s), [1]], [rest.map(&:body), rest.map(&:delivery_count).uniq]
  end

  def test_subscribe_with_a_block_runs_until_stop
    put_all(womp, queue, %w[a b c])
    seen = []
    with_timeout { womp.subscribe(queue) { |message| womp.stop if (seen << message.body).size == 2 } }
    assert_equal [%w[a b], %w[c]], [seen, bodies]
  end

  def test_a_form_feed_in_a_selector_is_white_space_outside_quotes
    womp.put(queue, "pears", headers: { n: 1 })
    assert_error(ArgumentError, /U\+000C/) { womp.get(queue, selector: "n = '\f'") }
    assert_equal "pears", womp.get(queue, selector: "n\f=\f1").body
  end

  def test_a_refused_subscription_raises
    assert_error(WOMP::ServerError, /bad-selector/) { womp.subscribe(queue, selector: "n =") }
    assert_nil womp.subscribe(queue).receive(wait: 0.01)
  end

  def test_a_durable_subscription_collects_until_it_is_deleted
    topic = "topic://#{queue}"
    durable = { name: queue, client_id: "me", durable: true }
    womp.subscribe(topic, **durable).close
    womp.put(topic, "kept")
    womp.subscribe(topic, **durable).tap { |again| assert_equal "kept", again.receive(wait: TIMEOUT).body }.close
    womp.unsubscribe(queue, client_id: "me")
    womp.put(topic, "unheard")
    again = womp.subscribe(topic, **durable)
    womp.put(topic, "new")
    assert_equal "new", again.receive(wait: TIMEOUT).body
  end

  def test_work_runs_side_by_side_and_prefetches_twice_its_concurrency
    put_all(womp, queue, 1..10)
    started = Thread::Queue.new
    gate = Thread::Queue.new
    client = connect
    worker = Thread.new { client.work(queue, concurrency: 3) { |message| (started << message.body) && gate.pop } }
    assert_equal(%w[1 2 3], with_timeout { Array.new(3) { started.pop } }.sort)
    assert_equal "7", take.tap(&:nack).body
    client.stop
    gate.close
    assert worker.join(TIMEOUT)
    assert_equal (4..10).map(&:to_s), bodies
  end

  def test_work_outlives_a_failing_handler
    womp.put(queue, "m")
    with_timeout { womp.work(queue) { |message| message.redelivered? ? womp.stop : raise("first try") } }
    assert_match(/failed: .*first try/, @log.pop(true))
    assert_empty bodies
  end

  def test_a_signal_lets_the_running_handler_finish
    put_all(womp, queue, %w[a b])
    output = ruby(<<~RUBY, queue)
      womp = WOMP.connect
      begin
        womp.work(ARGV[0]) do |message|
          Process.kill(:TERM, Process.pid)
          sleep 0.01 until Thread.main.backtrace.grep(/join/).any?
          puts message.body
        end
      rescue SignalException => e
        puts e.message
      end
    RUBY
    assert_equal ["a\nSIGTERM\n", ["b"]], [output, bodies]
  end

  def test_a_signal_handler_may_call_stop
    womp.put(queue, "m")
    ruby("womp = WOMP.connect; trap(:USR1) { womp.stop }; womp.work(ARGV[0]) { Process.kill(:USR1, $$) }", queue)
    assert_empty bodies
  end

  def test_heartbeats_go_on_while_a_handler_is_busy
    womp.put(queue, "m")
    connect(heartbeat: 1).get(queue) { sleep 3.2 }
    assert_empty @log
    assert_empty bodies
  end

  def test_a_transaction_takes_effect_whole
    put_all(womp, queue, %w[a b])
    subscription = womp.subscribe(queue, prefetch: 1)
    value = womp.transaction do |tx|
      2.times { tx.ack(subscription.receive(wait: TIMEOUT)) }
      tx.put("#{queue}.out", "sum")
      bodies("#{queue}.out")
    end
    assert_equal [[], [], ["sum"]], [value, bodies, bodies("#{queue}.out")]
  end

  def test_a_transaction_that_raises_returns_its_messages_and_counts_a_failure_for_the_last
    put_all(womp, "once.#{queue}", %w[a b])
    assert_raises(IOError) do
      womp.transaction do |tx|
        2.times { tx.ack(take("once.#{queue}")) }
        tx.put(queue, "dropped")
        raise IOError, "disk gone"
      end
    end
    dead = take("DLQ.once.#{queue}")
    assert_equal ["b", ["a"], []], [dead.body, bodies("once.#{queue}"), bodies]
    assert_equal "failed once: IOError: disk gone", dead.dead_reason
  end

  def test_a_failed_commit_names_its_cause_and_the_next_one_works
    assert_error(WOMP::ServerError, /priority/) do
      womp.transaction { |tx| [4, 12].each { |priority| tx.put(queue, "dropped", priority: priority) } }
    end
    ended = womp.transaction { |tx| tx.put(queue, "kept") || tx }
    assert_raises(WOMP::ClosedError) { ended.put(queue, "late") }
    assert_equal ["kept"], bodies
  end

  def test_a_transaction_may_answer_a_request
    asking = Thread.new(connect) { |client| client.request(queue, "q").body }
    womp.get(queue, wait: TIMEOUT) { |message| womp.transaction { |tx| tx.ack(message) || tx.reply(message, "a") } }
    assert_equal ["a", []], [asking.value, bodies]
  end
end

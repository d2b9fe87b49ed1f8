# frozen_string_literal: true

module WOMP
  # Holds the calls that have no reply yet, and the sequence numbers that make resending them safe. It does no I/O.
  #
  # A sequence number that may still reach a server, on this connection or on a lost one, is never given to another
  # message. So when the server finds a gap, the calls after the gap move to a new producer. Nothing will fill the old
  # producer's gap, so the server can only refuse the copies that are still in flight.
  #
  # PUTs share a producer. Each COMMIT has a producer to itself while it runs, so a COMMIT meets a gap only at a server
  # that does not know that producer.
  class Outbox
    Producer = Struct.new(:id, :sequence)

    MAX_WINDOW = 1024
    # With these codes the server may not have read a frame as far as its request-id.
    UNREADABLE = %w[too-large bad-xml bad-frame].freeze

    def initialize
      @unsent = []
      @sent = {}
      @last_id = 0
      @producer = new_producer
      @idle_producers = []
      @window = MAX_WINDOW
      @puts_sent = 0
      @offline_error = nil
    end

    # Queues a call and returns it.
    def push(call)
      call.kind == :connection_bound && @offline_error ? call.finish(@offline_error) : @unsent.push(call)
      call
    end

    def unshift(call) = @unsent.unshift(call)

    def unsent? = !@unsent.empty?

    # Appends to the connection what may be sent now.
    def drain(connection)
      @offline_error = nil
      while (call = @unsent.first) && (call.kind != :put || @puts_sent < @window)
        @unsent.shift
        number(call) if call.numbered? && !call.producer
        @puts_sent += 1 if call.kind == :put
        call.send_count += 1
        @last_id += 1
        @sent[@last_id.to_s] = call
        connection << call.frames(@last_id.to_s)
      end
    end

    # Processes a reply. Returns the call that the reply answers, if that call is now finished.
    def answer(reply)
      id = reply["request-id"] || unreadable(reply)
      call = @sent[id] or return
      return record_cause(call, reply) if call.kind == :commit && before_commit?(reply)
      return call.kind == :commit ? resend_commit(id) : renumber(call.producer) if gap?(call, reply)

      @sent.delete(id)
      update_producer(call, reply) if call.numbered?
      call.finish(reply.code ? call.cause || reply.error : reply)
      call
    end

    # Notes that the server did not run a request.
    def note_not_run(reply)
      call = @sent[reply["request-id"]]
      call.send_count = 0 if call&.kind == :at_most_once && reply.code != "store-failed"
    end

    # Notes that nobody waits for the call any more.
    def abandon(call)
      call.abandoned = true
      @unsent.delete(call) unless call.producer
      prune if @sent.empty?
    end

    # Prepares for a new connection, and fails the calls that cannot be resent on it.
    def rewind(error)
      @offline_error = error
      @unsent, failed = take_all.partition(&:resendable?)
      failed.each { |call| call.finish(error) }
      @unsent.each { |call| call.cause = call.open_transaction_id = nil }
      prune
    end

    def fail_all(error) = take_all.each { |call| call.finish(error) }

    private

    def new_producer = Producer.new(SecureRandom.hex(16), 0)

    def number(call, producer = call.kind == :put ? @producer : @idle_producers.pop || new_producer)
      call.producer = producer
      producer.sequence += 1
      call.sequence = producer.sequence
      call.send_count = 0
    end

    def unreadable(reply)
      @sent.find { |_, call| !call.wait_until }&.first if UNREADABLE.include?(reply.code)
    end

    # A frame that is too large to read ends the connection, so no COMMIT follows it.
    def before_commit?(reply) = reply["command"] != "COMMIT" && (reply["request-id"] || reply.code != "too-large")

    def record_cause(call, reply)
      call.cause ||= reply.error
      nil
    end

    def update_producer(call, reply)
      producer = call.producer
      reusable = reply.code && call.send_count == 1 && call.sequence == producer.sequence
      producer.sequence -= 1 if reusable
      return grow_window(reply) if call.kind == :put

      @idle_producers << producer if reusable || !reply.code
    end

    def grow_window(reply)
      @puts_sent -= 1
      @window += 1 if !reply.code && @window < MAX_WINDOW
    end

    def gap?(call, reply) = reply.code == "out-of-sequence" && call.sequence.to_i > 1

    # The server keeps the transaction open, with its deliveries, so the transaction must be ended even if nobody waits
    # for it.
    def resend_commit(id)
      call = @sent.delete(id)
      call.open_transaction_id = id
      number(call, new_producer)
      @unsent.unshift(call)
      nil
    end

    def renumber(producer)
      behind = @sent.select { |_, call| call.producer.equal?(producer) }
      behind.each_key { |id| @sent[id] = Call.new(:connection_bound, "") } # absorbs the reply to the old copy
      @sent.delete(behind.keys.first)
      @unsent = behind.values + @unsent
      @unsent.each { |call| call.producer = nil if call.producer.equal?(producer) }
      @unsent.reject! { |call| call.abandoned && !call.producer }
      restart_puts if producer.equal?(@producer)
      nil
    end

    # The window starts small again. Otherwise each refusal by a full queue would cause a whole window to be resent.
    def restart_puts
      @producer = new_producer
      @puts_sent = 0
      @window = 1
    end

    # Drops abandoned calls. An abandoned PUT stays only to fill the gap before a PUT that is still wanted.
    def prune
      needed = @unsent.any? { |call| call.kind == :put && call.producer && !call.abandoned }
      @unsent.reject! { |call| call.abandoned && !call.open_transaction_id && !(needed && call.kind == :put) }
    end

    def take_all
      calls = @sent.values + @unsent
      @sent = {}
      @unsent = []
      @puts_sent = 0
      calls
    end
  end
end

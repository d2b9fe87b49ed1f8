# frozen_string_literal: true

module WOMP
  # The calls that have no answer yet, and the numbers that make it safe to send them again. It does no I/O.
  #
  # A number that may still reach a server, on this connection or on a lost one, is never given to another message.
  # So when the server finds a gap, the calls behind the gap move to a new producer: nothing will fill the old one's
  # gap, and the copies that are still on their way can only be refused.
  #
  # PUTs share a producer. Each COMMIT has one to itself while it runs, so it meets a gap only at a server that does
  # not know that producer.
  class Outbox
    Producer = Struct.new(:id, :sequence)

    MAX_WINDOW = 1024
    # Refusals of a frame that the server may not have read as far as its request-id.
    UNREADABLE = %w[too-large bad-xml bad-frame].freeze

    def initialize
      @unsent = []
      @sent = {}
      @last_id = 0
      @producer = new_producer
      @idle_producers = []
      @window = MAX_WINDOW
      @puts_sent = 0
      @offline = nil
    end

    # Queues a call and returns it.
    def push(call)
      call.kind == :bound && @offline ? call.finish(@offline) : @unsent.push(call)
      call
    end

    def unshift(call) = @unsent.unshift(call)

    def unsent? = !@unsent.empty?

    # Appends to the link what may be sent now.
    def drain(link)
      @offline = nil
      while (call = @unsent.first) && (call.kind != :put || @puts_sent < @window)
        @unsent.shift
        number(call) if call.numbered? && !call.producer
        @puts_sent += 1 if call.kind == :put
        call.sends += 1
        @sent[id = (@last_id += 1).to_s] = call
        link << call.frames(id)
      end
    end

    # Takes in an answer. Returns its call, if that is now finished.
    def answer(reply)
      id = reply["request-id"] || unreadable(reply)
      call = @sent[id] or return
      return note_cause(call, reply) if call.kind == :commit && before_commit?(reply)
      return call.kind == :commit ? recommit(id) : renumber(call.producer) if gap?(call, reply)

      @sent.delete(id)
      account(call, reply) if call.numbered?
      call.finish(reply.code ? call.cause || reply.error : reply)
      call
    end

    # Notes that the server did not run a request.
    def declined(reply)
      call = @sent[reply["request-id"]]
      call.sends = 0 if call&.kind == :once && reply.code != "store-failed"
    end

    # Notes that nobody waits for the call any more.
    def abandon(call)
      call.abandoned = true
      @unsent.delete(call) unless call.producer
      prune if @sent.empty?
    end

    # Prepares for a new connection, and fails the calls that cannot go there.
    def rewind(error)
      @offline = error
      @unsent, failed = take_all.partition(&:portable?)
      failed.each { |call| call.finish(error) }
      @unsent.each { |call| call.cause = call.open_as = nil }
      prune
    end

    def fail_all(error) = take_all.each { |call| call.finish(error) }

    private

    def new_producer = Producer.new(SecureRandom.hex(16), 0)

    def number(call, producer = call.kind == :put ? @producer : @idle_producers.pop || new_producer)
      call.producer = producer
      call.sequence = (call.producer.sequence += 1)
      call.sends = 0
    end

    def unreadable(reply)
      @sent.find { |_, call| !call.wait_until }&.first if UNREADABLE.include?(reply.code)
    end

    # A frame that is too large to read ends the connection, so no COMMIT follows it.
    def before_commit?(reply) = reply["command"] != "COMMIT" && (reply["request-id"] || reply.code != "too-large")

    def note_cause(call, reply)
      call.cause ||= reply.error
      nil
    end

    def account(call, reply)
      producer = call.producer
      reusable = reply.code && call.sends == 1 && call.sequence == producer.sequence
      producer.sequence -= 1 if reusable
      return slide(reply) if call.kind == :put

      @idle_producers << producer if reusable || !reply.code
    end

    def slide(reply)
      @puts_sent -= 1
      @window += 1 if !reply.code && @window < MAX_WINDOW
    end

    def gap?(call, reply) = reply.code == "out-of-sequence" && call.sequence.to_i > 1

    # The server keeps the transaction open, with its deliveries, so it must be ended even if nobody waits for it.
    def recommit(id)
      call = @sent.delete(id)
      call.open_as = id
      number(call, new_producer)
      @unsent.unshift(call)
      nil
    end

    def renumber(producer)
      behind = @sent.select { |_, call| call.producer.equal?(producer) }
      behind.each_key { |id| @sent[id] = Call.new(:bound, "") } # takes the answer to the old copy
      @sent.delete(behind.keys.first)
      @unsent = behind.values + @unsent
      @unsent.each { |call| call.producer = nil if call.producer.equal?(producer) }
      @unsent.reject! { |call| call.abandoned && !call.producer }
      restart_puts if producer.equal?(@producer)
      nil
    end

    # The window starts small, or each refusal by a full queue would have a whole window sent again.
    def restart_puts
      @producer = new_producer
      @puts_sent = 0
      @window = 1
    end

    # An abandoned PUT stays only to fill the gap before one that is still wanted.
    def prune
      needed = @unsent.any? { |call| call.kind == :put && call.producer && !call.abandoned }
      @unsent.reject! { |call| call.abandoned && !call.open_as && !(needed && call.kind == :put) }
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

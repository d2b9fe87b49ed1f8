# frozen_string_literal: true

module WOMP
  # Sends messages without waiting for each confirmation. Client#pipeline yields one.
  class Pipeline
    MAX_BYTES = 16 * 1024 * 1024
    private_constant :MAX_BYTES

    def initialize(session) # :nodoc:
      @session = session
      @calls = []
      @bytes = 0
      @results = []
    end

    # Takes the arguments of Client#put. It waits only while much is unconfirmed.
    def put(destination, body, **options)
      raise ClosedError, "the pipeline has ended" if @results.frozen?

      call = @session.post(Call.new(:put, *Envelope.put(destination, body, options)))
      @calls << call
      @bytes += call.bytesize
      collect while @calls.size > Outbox::MAX_WINDOW || @bytes > MAX_BYTES
      nil
    end

    private

    # Messages that were put before the block raised are still confirmed.
    def run
      begin
        yield self
      ensure
        collect until @calls.empty?
        @results.freeze
      end
      @results.all?(Receipt) ? @results.dup : raise(PipelineError, @results)
    end

    def collect
      call = @calls.shift
      @bytes -= call.bytesize
      @results << Receipt.new(@session.await(call))
    rescue ServerError => e
      @results << e
    rescue Error => e
      give_up(e)
    end

    def give_up(error)
      @calls.reverse_each { |call| @session.abandon(call) }
      @results.fill(error, @results.size, @calls.size + 1)
      @calls.clear
      raise PipelineError, @results
    end
  end
end

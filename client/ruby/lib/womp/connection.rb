# frozen_string_literal: true

module WOMP
  # One socket, with its frames and heartbeats. One thread uses it at a time. Every failure is a ConnectionError.
  class Connection
    CHUNK_BYTES = 256 * 1024
    PING = Envelope.frame("<command>PING</command>").freeze

    attr_reader :address

    def initialize(address, socket, heartbeat)
      @address = address
      @socket = socket
      @heartbeat = heartbeat
      @input = String.new
      @output = String.new
      @queued = []
      @pinged_at = Clock.now
      @unanswered = false
      @finishing = false
    end

    def <<(frame)
      @queued << frame
      self
    end

    # Writes what it can, waits for input, the waker or the timeout, and returns the replies that have arrived.
    def exchange(timeout, waker = nil)
      flush
      wait = [timeout, until_ping].compact.min
      readable, = IO.select([@socket, waker].compact, writing? ? [@socket] : nil, nil, wait)
      fill if readable&.include?(@socket)
      replies = frames.map { |xml| Reply.new(XML.parse(xml)) }
      check_heartbeat
      replies
    end

    # Closes the sending side once all is written. The server then answers everything and closes.
    def finish
      @finishing = true
    end

    # Ends the connection, even if a forked process has a copy of the socket.
    def close
      shutdown(:RDWR)
      close_inherited
    end

    # Closes this process's copy of the socket, and writes nothing.
    def close_inherited = @socket.to_io.close

    private

    def writing? = !(@output.empty? && @queued.empty?)

    def flush
      nil while writing? && write
      shutdown(:WR) if @finishing && !writing?
    end

    def write
      @output = @queued.slice!(0..).join if @output.empty?
      written = @socket.write_nonblock(@output.byteslice(0, CHUNK_BYTES), exception: false)
      return false if written.is_a?(Symbol)

      @output = @output.byteslice(written..)
      @unanswered = false unless @output.empty? # a server that reads a long frame is alive
      true
    rescue StandardError
      @output = String.new # reading reports the failure, after any final reply from the server
      false
    end

    def fill
      data = @socket.read_nonblock(CHUNK_BYTES, exception: false) or raise EOFError, "the server closed the connection"
      return if data.is_a?(Symbol)

      @input << data
      @unanswered = false
    rescue StandardError => e
      raise ConnectionError, e.message
    end

    def frames
      found = []
      offset = 0
      while (start, length = next_frame(offset)) && start && start + length <= @input.bytesize
        found << @input.byteslice(start, length).force_encoding(Encoding::UTF_8)
        offset = start + length
      end
      @input = @input.byteslice(offset..) if offset.positive?
      found
    end

    def next_frame(offset)
      head = @input.byteslice(offset, 16)
      match = /\A(\d+)\n/.match(head)
      return [offset + match.end(0), match[1].to_i] if match
      return if head.match?(/\A\d{0,15}\z/)

      raise ConnectionError, "the server does not speak WOMP here: it sent #{head.inspect}"
    end

    def until_ping = @heartbeat && Clock.remaining(@pinged_at + @heartbeat)

    def check_heartbeat
      return unless until_ping&.zero?
      raise ConnectionError, "the server answered no heartbeat for #{@heartbeat} s" if @unanswered

      @unanswered = true
      @pinged_at = Clock.now
      self << PING
      flush
    end

    def shutdown(side)
      @socket.to_io.shutdown(side)
    rescue SystemCallError, IOError
      nil # it has ended already
    end
  end
end

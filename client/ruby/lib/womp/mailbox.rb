# frozen_string_literal: true

module WOMP
  # Hands values from the connection's thread to those that wait for them.
  class Mailbox
    def initialize
      @lock = Mutex.new
      @changed = ConditionVariable.new
      @items = []
      @error = nil
    end

    def push(item)
      @lock.synchronize do
        @items << item
        @changed.broadcast
      end
    end

    # Makes pop raise, once nothing is left.
    def break_off(error)
      @lock.synchronize do
        @error ||= error
        @changed.broadcast
      end
    end

    # The next item; nil after timeout seconds, or once the block is true.
    def pop(timeout)
      deadline = timeout && (Clock.now + timeout)
      @lock.synchronize do
        until block_given? && yield
          return @items.shift unless @items.empty?
          raise @error.dup if @error
          return if deadline && Clock.now >= deadline

          @changed.wait(@lock, deadline && Clock.left(deadline))
        end
      end
    end

    # Makes those that wait ask their blocks again.
    def nudge = @lock.synchronize { @changed.broadcast }

    # Removes and returns all items.
    def clear = @lock.synchronize { @items.slice!(0..) }
  end
end

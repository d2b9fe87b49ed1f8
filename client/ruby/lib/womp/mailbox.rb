# frozen_string_literal: true

module WOMP
  # Hands values from the connection's thread to the threads that wait for them.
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

    # Makes pop raise the error once no item is left.
    def fail_with(error)
      @lock.synchronize do
        @error ||= error
        @changed.broadcast
      end
    end

    # Returns the next item. Returns nil after timeout seconds, or once the block is true.
    def pop(timeout)
      deadline = timeout && (Clock.now + timeout)
      @lock.synchronize do
        until block_given? && yield
          return @items.shift unless @items.empty?
          raise @error.dup if @error
          return if deadline && Clock.now >= deadline

          @changed.wait(@lock, deadline && Clock.remaining(deadline))
        end
      end
    end

    # Wakes the waiting threads, so that they evaluate their blocks again.
    def wake_waiters = @lock.synchronize { @changed.broadcast }

    # Removes and returns all items.
    def clear = @lock.synchronize { @items.slice!(0..) }
  end
end

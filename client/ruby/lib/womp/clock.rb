# frozen_string_literal: true

module WOMP
  # Measures seconds on a monotonic clock.
  module Clock
    def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def self.remaining(deadline) = [deadline - now, 0].max

    # Returns value if it can be a number of seconds.
    def self.seconds(name, value)
      return value if value.is_a?(Numeric) && value.finite? && !value.negative?

      raise ArgumentError, "#{name} is #{value.inspect}; it must be a number of seconds, 0 or more"
    end

    def self.milliseconds(seconds) = (seconds * 1000).round(3).ceil
  end
end

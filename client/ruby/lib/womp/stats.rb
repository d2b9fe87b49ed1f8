# frozen_string_literal: true

module WOMP
  # The counts of a queue, a topic or a durable subscription. ready, in_flight and delayed count its messages, and bytes
  # is their stored size. oldest is the earliest Time among the first message of each priority, or nil. The last five
  # are totals since the server started.
  Stats = Struct.new(:name, :ready, :in_flight, :delayed, :consumers, :bytes, :oldest,
                     :received, :settled, :redelivered, :expired, :dead, keyword_init: true)
end

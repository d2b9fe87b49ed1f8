# frozen_string_literal: true

module WOMP
  # A message that the server sends at set times. Its id is the message_id of its Receipt. Durations are seconds.
  class Schedule
    def initialize(attributes) # :nodoc:
      @attributes = attributes
    end

    def id = @attributes.fetch("id")

    def destination = @attributes.fetch("destination")

    def user = text("user")

    # The time of the next firing. It is in the past while a firing waits.
    def next_at = Time.at(Rational(@attributes.fetch("next").to_i, 1000))

    def every = number("every")&.fdiv(1000)

    def count = number("count")

    def cron = text("cron")

    def time_zone = text("time-zone")

    # How often the schedule has fired.
    def fired = @attributes.fetch("fired").to_i

    # The error for which a firing waits, or nil.
    def problem = text("problem")

    def inspect = "#<#{self.class} #{id} #{destination} next_at=#{next_at}>"

    private

    def text(name) = @attributes.fetch(name)[/.+/m]

    def number(name) = @attributes.fetch(name).to_i.nonzero?
  end
end

# frozen_string_literal: true

require "test_helper"

class SchedulesTest < BrokerTest
  def test_a_counted_schedule_fires_that_often_and_ends
    womp.transaction { |transaction| transaction.put(queue, "tick", every: 0.001, count: 3) }
    assert_equal %w[tick tick tick], Array.new(3) { take.tap(&:ack).body }
    assert_empty(womp.schedules.select { |schedule| schedule.destination.end_with?(queue) })
    assert_empty bodies
  end

  def test_a_schedule_is_listed_and_removed
    id = womp.put(queue, "m", at: Time.utc(2100), cron: "0 2 * * *", time_zone: "Asia/Kolkata", count: 5).message_id
    found = womp.schedules.find { |schedule| schedule.id == id }
    assert_equal ["queue://#{queue}", Time.utc(2100, 1, 1, 20, 30), "0 2 * * *", "Asia/Kolkata", 5, 0, nil, nil, nil],
                 (%i[destination next_at cron time_zone count fired every user problem].map { |name| found.send(name) })
    womp.unschedule(id)
    assert_raises(WOMP::NotFound) { womp.unschedule(id) }
    assert_error(WOMP::ServerError, /five fields/) { womp.put(queue, "m", cron: "often") }
  end

  def test_schedules_are_listed_across_pages
    ids = put_all(womp, queue, 1..101, at: "2100-01-01T00:00:00Z", every: 1.5).map(&:message_id)
    listed = womp.schedules.select { |schedule| schedule.destination.end_with?(queue) }
    assert_equal(ids.map { |id| [id, 1.5] }, listed.map { |schedule| [schedule.id, schedule.every] })
  end
end

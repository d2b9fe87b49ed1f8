package womp.jms;

import javax.jms.IllegalStateException;

/** The JMS messaging domain that a connection or a session was created for. */
enum Domain {
  ANY,
  QUEUES,
  TOPICS;

  void checkQueues(String method) throws IllegalStateException {
    if (this == TOPICS) {
      throw new IllegalStateException(method + " is not for a TopicSession");
    }
  }

  void checkTopics(String method) throws IllegalStateException {
    if (this == QUEUES) {
      throw new IllegalStateException(method + " is not for a QueueConnection or QueueSession");
    }
  }
}

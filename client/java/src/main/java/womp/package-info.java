/** A client for the WOMP message broker. Start at {@link womp.Client}. */
package womp;

/**
 * Phases and events for the tracer Luge. {@link luge.Luge} is the place to start.
 *
 * <p>Events go to {@code luge record} if the program runs under it, and to every open {@link luge.Tracer}. Misuse
 * throws {@link NullPointerException}, {@link IllegalArgumentException} or {@link IllegalStateException}.
 */
package luge;

// Work for the JVM's compilers, collector, threads and fault handlers.
import java.util.stream.IntStream;

public class Primes {
    static boolean isPrime(int n) {
        return IntStream.rangeClosed(2, (int) Math.sqrt(n)).noneMatch(divisor -> n % divisor == 0);
    }

    static int lengthOrZero(String text) {
        try {
            return text.length();
        } catch (NullPointerException e) {
            return 0;
        }
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(2, 1_000_000).parallel()
            .map(n -> lengthOrZero(isPrime(n) ? null : Integer.toString(n))).sum());
    }
}

// Lets a script keep a test's time in place of the machine's.

// readClock asks a test for its time, in milliseconds since 1970.
export async function readClock(url) {
  return (await fetch(url)).json();
}

const machineNow = Date.now;

// followClock moves Date.now, by which the official code sets and checks deadlines, to the test's time.
export async function followClock(url) {
  const offset = (await readClock(url)) - machineNow();
  Date.now = () => machineNow() + offset;
}

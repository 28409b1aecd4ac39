import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

/** Starts the browser that CHROMIUM names, or else the first one on the PATH. */
export function launchChromium(args = []) {
  const onPath = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    process.env.PATH.split(delimiter).map((directory) => join(directory, name)),
  );
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error('Chromium is missing. Install it, or give its path in CHROMIUM.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic', ...args] });
}

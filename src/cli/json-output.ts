import { type Logger as PinoLogger, pino, stdSerializers, stdTimeFunctions } from 'pino';
import type { LineSink, LogLevel, LogOutput, LogOutputOptions } from './log-output.js';
import { printable } from './printable.js';

export function jsonOutput({ level, stdout, stderr }: LogOutputOptions): LogOutput {
  const logger = jsonLogger(level, stderr);
  return {
    logger,
    announce: ({ serviceUrl, webServiceUrl, serviceUrlTls, webServiceUrlTls }) =>
      jsonLogger('info', stdout).info(
        { serviceUrl, webServiceUrl, serviceUrlTls, webServiceUrlTls },
        'Geminga is ready',
      ),
    say: (message) => jsonLogger('info', stdout).info(message),
    fail: (message) => logger.error({}, message),
  };
}

function jsonLogger(level: LogLevel, sink: LineSink): PinoLogger {
  return pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: stdSerializers.err, error: stdSerializers.err },
    },
    // JSON leaves some terminal controls and line separators as they are.
    { write: (line) => sink.write(`${printable(line.trimEnd())}\n`) },
  );
}

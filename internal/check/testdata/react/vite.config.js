// The API answers as a slow server would: with the titles that hold the query, or with a 500 for "fail".
const api = server => {
  server.middlewares.use('/api/search', (request, response) => {
    const query = new URL(request.url, 'http://app').searchParams.get('q');
    response.statusCode = query === 'fail' ? 500 : 200;
    setTimeout(() => response.end(JSON.stringify(['apple', 'apricot', 'banana'].filter(title => title.includes(query)))), 250);
  });
};

export default {
  cacheDir: '.vite',
  esbuild: { jsx: 'automatic' },
  plugins: [{ name: 'api', configureServer: api }],
};

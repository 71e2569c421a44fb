CREATE TABLE public.t ( id integer NOT NULL, v timestamp without time zone, gone boolean );
INSERT INTO public.t VALUES (1, '2025-01-01 00:00:00', false);
INSERT INTO public.t VALUES (2, '2025-01-02 00:00:00', false);
INSERT INTO public.t VALUES (3, '2025-01-03 00:00:00', false);
INSERT INTO public.t VALUES (4, '2025-01-04 00:00:00', false);
INSERT INTO public.t VALUES (5, '2025-01-05 00:00:00', false);
ALTER TABLE ONLY public.t ADD CONSTRAINT t_pkey PRIMARY KEY (id);
